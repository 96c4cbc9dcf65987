"""The operator's web page, and the server that passes its calls to a Connection. No rules."""
