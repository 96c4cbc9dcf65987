"""From a job and a situation to an itinerary. It is pure, so the journal can replay it."""
