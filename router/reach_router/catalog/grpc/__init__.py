"""What the gRPC importer, connector and server share. It needs the extra `grpc`."""
