"""`worldbrain doctor`: inspects a running robot, and says what keeps it from driving."""
