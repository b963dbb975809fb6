"""One report, many forms. None of them works anything out, or prints."""

CI_FORMATS = ("markdown", "sarif", "github", "gitlab")
