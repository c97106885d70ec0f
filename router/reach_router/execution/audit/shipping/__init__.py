"""Copying the audit trail to Elasticsearch or OpenSearch as it grows."""
