"""`kinloom doctor`."""

from kinloom.cli.options import ConfigFiles
from kinloom.errors import KinloomError


def doctor(configfile: ConfigFiles = None) -> None:
    """Check the installation, and the project in the current folder."""
    from kinloom.steps.doctor import examine

    failed = []
    for finding in examine(configfile or ()):
        verdict = "ok" if finding.passed else "FAILED" if finding.required else "optional"
        print(f"{verdict:<9}{finding.subject:<14}{finding.detail}", flush=True)
        if finding.required and not finding.passed:
            failed.append(finding.subject)
    if failed:
        raise KinloomError(f"these checks failed: {', '.join(failed)}")
