# A job, and each of its stops: those passed, then those ahead.

string QUEUED="queued"
string RUNNING="running"
string WAITING="waiting"
string PAUSED="paused"
string SUCCEEDED="succeeded"
string FAILED="failed"
string CANCELLED="cancelled"
string REFUSED="refused"

std_msgs/Header header
string id           # empty if there is none
string name
string state
string code
string reason       # while it waits for a confirmation: the text to show
bool needs_someone
float64 eta_s       # NaN where unknown
StopStatus[] stops
string json         # the whole job as the jobs tool gives it, with any fields not typed above
