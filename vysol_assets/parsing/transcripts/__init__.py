"""Chat and agent sessions: one small reader a family, over one message model."""

from vysol_assets.parsing.transcripts.files import claims, is_transcript_name, read_transcripts, survey_sessions

__all__ = ["claims", "is_transcript_name", "read_transcripts", "survey_sessions"]
