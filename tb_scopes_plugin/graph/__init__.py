"""The one graph model that analysis reads, and the ways into it. Protobuf stops here."""
