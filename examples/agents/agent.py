import re

ORDERS = {"48213": "shipped", "50777": "being packed"}


def agent(text):
    found = re.search(r"\d{5}", text)
    if not found:
        return {"text": "What is your order number?", "tool_calls": []}
    status = ORDERS.get(found[0], "unknown")
    return {
        "text": f"Order {found[0]} is {status}.",
        "tool_calls": [{"name": "lookup_order", "args": {"order_id": found[0]}, "output": {"status": status}}],
    }
