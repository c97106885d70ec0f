"""Route, ask, execute and search over gRPC. It needs the extra `grpc`."""
