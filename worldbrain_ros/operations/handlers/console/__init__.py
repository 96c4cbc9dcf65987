"""What the console's page reads. These only put what the runtime holds in a form to draw."""
