"""What keeps a request from being `ready`: anything it says that the call would not."""
