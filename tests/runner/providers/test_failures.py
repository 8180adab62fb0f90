import json

import pytest

from openclaw_cli.runner.providers.failures import http_failure, stream_failure


@pytest.mark.parametrize(
    ("status", "fields", "outcome"),
    [
        (429, {"code": "rate_limit_exceeded"}, "rate_limit"),
        (429, {"code": "ModelAccountTpmRateLimitExceeded"}, "rate_limit"),
        (429, {"code": "QuotaExceeded", "message": "Too many tasks in the queue"}, "rate_limit"),
        (429, {"code": "QuotaExceeded", "message": "The trial is over"}, "quota"),
        (429, {"type": "insufficient_quota", "code": "credit_balance_exhausted"}, "quota"),
        (429, {"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}, "quota"),
        (429, {"code": "SetLimitExceeded"}, "quota"),
        (403, {"code": "AccountOverdueError"}, "quota"),
        (402, {}, "quota"),
        (429, {"code": "insufficient_quota", "message": "Allocated quota exceeded."}, "rate_limit"),
        (429, {"code": "insufficient_quota", "message": "Over your quota. See error-code#token-limit"}, "rate_limit"),
        (429, {"code": "insufficient_quota", "message": "Free allocated quota exceeded."}, "quota"),
        (429, {"message": "week allocated quota exceeded"}, "quota"),
        (400, {"code": "Arrearage"}, "quota"),
        (429, {"code": "1113"}, "quota"),
        (429, {"code": "1302"}, "rate_limit"),
        (400, {"code": "1261"}, "context_overflow"),
        (400, {"code": 400, "message": "API key not valid."}, "auth"),
        (
            400,
            {"code": "tool_use_failed", "failed_generation": "The credit balance of the context window"},
            "malformed",
        ),
        (429, {"code": "ServerOverloaded"}, "overloaded"),
        (529, {"type": "overloaded_error"}, "overloaded"),
        (401, {}, "auth"),
        (403, {}, "auth"),
        (403, {"message": "Flagged by moderation"}, "bad_request"),
        (404, {"code": "ModelNotOpen"}, "bad_request"),
        (400, {"message": "max_tokens must be positive"}, "bad_request"),
        (400, {"code": "context_length_exceeded"}, "context_overflow"),
        (400, {"type": "exceed_context_size_error"}, "context_overflow"),
        (400, {"message": "prompt is too long"}, "context_overflow"),
        (413, {}, "context_overflow"),
        (408, {}, "server_error"),
        (502, {}, "server_error"),
    ],
)
def test_an_error_is_classified_and_keeps_its_words(status, fields, outcome):
    error = {"message": "Own words", **fields}
    failure = http_failure(status, json.dumps({"error": error}), None)
    assert failure.outcome == outcome
    assert str(failure).startswith(f"HTTP {status}: {error['message']}")


@pytest.mark.parametrize("body", ["Bad gateway", '"Bad gateway"', '["Bad gateway"]', '{"error": "Bad gateway"}'])
def test_a_body_of_any_shape_is_quoted(body):
    assert "Bad gateway" in str(http_failure(502, body, None))


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        ({"type": "overloaded_error"}, "overloaded"),
        ({"type": "rate_limit_error"}, "rate_limit"),
        ({"type": "invalid_request_error"}, "bad_request"),
        ({"code": 402}, "quota"),
        ("The runner stopped", "server_error"),
    ],
)
def test_an_error_inside_a_stream(error, outcome):
    assert stream_failure(error).outcome == outcome
