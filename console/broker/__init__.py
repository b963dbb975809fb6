"""The message broker, for the control plane and for planes apart. Nothing in here imports Django."""
