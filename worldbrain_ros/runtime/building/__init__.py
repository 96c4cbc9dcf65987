"""What joins the mission machine's claims to a building's doors and lifts."""
