"""A project in etcd: the client, where each part is kept, and pushing."""
