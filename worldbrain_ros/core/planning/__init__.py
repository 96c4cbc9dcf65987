"""From a situation and an order to a checked plan or a refusal, and why."""
