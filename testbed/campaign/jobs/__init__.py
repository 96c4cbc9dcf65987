"""Jobs in the campaign: what is submitted, and what is checked of it."""
