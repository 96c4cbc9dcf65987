# One stop of a job. An empty text or a zero leaves that step out.

string at          # a place
string id          # empty: the place's name
string[] after     # ids of stops that must come first
string action      # one that the operator has declared, run on arrival
string arguments   # that action's, as a JSON object
float64 wait_s     # then stay this long
string confirm     # then wait for a person, and show this text
string not_before  # ISO 8601, or a time of day such as 14:30
string by          # the latest arrival, likewise
bool optional      # skip it if it cannot be served
