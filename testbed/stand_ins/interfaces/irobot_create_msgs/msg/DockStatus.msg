# A stand-in with only the fields that the tests touch. A real Create 3 may not talk to it.
std_msgs/Header header
bool dock_visible
bool is_docked
