"""What connects a runtime to outside services, and local stand-ins for those services."""
