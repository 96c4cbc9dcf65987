"""The bridge between an MQTT broker and a brain. It keeps nothing: the brain holds the order."""
