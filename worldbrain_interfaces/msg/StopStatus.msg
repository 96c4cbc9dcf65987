# How one stop of a job stands.

string PENDING="pending"
string ACTIVE="active"
string SUCCEEDED="succeeded"
string SKIPPED="skipped"
string FAILED="failed"

string id
string at
string state
string code
string reason
float64 eta_s  # NaN where unknown
