"""Django's SMTP backend, which otherwise counts a mail as sent when the server takes any one of its recipients."""

import smtplib
from typing import Any

from django.core.mail.backends import smtp


class _Plain(smtplib.SMTP):
    def sendmail(self, *arguments: Any, **options: Any) -> dict[str, tuple[int, bytes]]:
        if refused := super().sendmail(*arguments, **options):
            raise smtplib.SMTPRecipientsRefused(refused)
        return {}


class _Encrypted(_Plain, smtplib.SMTP_SSL):
    pass


class Backend(smtp.EmailBackend):
    @property
    def connection_class(self) -> type[smtplib.SMTP]:
        return _Encrypted if self.use_ssl else _Plain
