"""Why a notice did not arrive. An error's own text is never used: it may hold the address, which is often a secret."""

import smtplib

import httpx

from gates.common.network import why_unreachable
from gates.errors import PlainError

_GONE = "It does not know this address, so the webhook may have been removed."
_NOT_ALLOWED = "It does not let this address in, so its token may have been revoked."
_MEANINGS = {401: _NOT_ALLOWED, 403: _NOT_ALLOWED, 404: _GONE, 410: _GONE, 429: "It asks for fewer calls."}
_BY_HUNDRED = {
    3: "That is a redirect, and none is followed: use the address that it leads to.",
    4: "It does not accept the notice.",
    5: "It has a fault of its own.",
}


def cause_of_status(status: int) -> str:
    meaning = _MEANINGS.get(status) or _BY_HUNDRED.get(status // 100, "")
    return f"The receiver answered {status}. {meaning}".strip()


def cause_of(error: Exception) -> str:
    match error:
        case PlainError():
            return str(error)
        case httpx.InvalidURL() | httpx.UnsupportedProtocol():
            return "The address is no valid URL. Remove the destination, and add it again."
        case httpx.ProxyError():
            return "The proxy that this server calls through refused the call."
        case httpx.TransportError():
            return f"The receiver cannot be reached: {why_unreachable(error)}."
        case smtplib.SMTPAuthenticationError():
            return f"The mail server refused the user name or the password in EMAIL_URL ({error.smtp_code})."
        case smtplib.SMTPRecipientsRefused():
            refused = ", ".join(f"{address} ({code})" for address, (code, _) in error.recipients.items())
            return f"The mail server refused mail for {refused}."
        case smtplib.SMTPSenderRefused():
            return f"The mail server refused the sender ({error.smtp_code}). Check RL_EMAIL_FROM and EMAIL_URL's login."
        case smtplib.SMTPResponseException():
            return f"The mail server refused the message ({error.smtp_code})."
        case smtplib.SMTPNotSupportedError() if "STARTTLS" in str(error):
            return "The mail server offers no STARTTLS. Start EMAIL_URL with smtps://, or end it with ?tls=off."
        case smtplib.SMTPNotSupportedError() if "AUTH" in str(error):
            return "The mail server offers no login. Take the user name and the password out of EMAIL_URL."
        case OSError():
            return f"The mail server cannot be reached: {why_unreachable(error)}."
    return f"It could not be sent ({type(error).__name__})."
