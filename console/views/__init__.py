"""The pages, a module each. A view loads, authorises, calls one action or query, and renders."""
