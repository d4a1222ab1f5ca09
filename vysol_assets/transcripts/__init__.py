"""Chat and agent sessions: one small reader a family, over one message model."""
