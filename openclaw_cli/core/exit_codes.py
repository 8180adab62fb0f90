"""The one rule for a program that is asked a question: a gate, an early stage of a pipeline, or a model's command."""


def command_failed(exit_code: int, stderr: str) -> bool:
    """Whether the program failed.

    Exit code 1 with nothing on stderr is an answer: grep found nothing, or diff found a difference.
    """
    return exit_code != 0 and (exit_code != 1 or bool(stderr.strip()))
