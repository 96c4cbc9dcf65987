"""Jobs: what is asked, its itinerary, its calendar, and the pure machine that carries it out."""
