string door_name
Session[] sessions
