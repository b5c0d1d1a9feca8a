"""What `make bench` measures. It is not part of promptlib's stable interface."""
