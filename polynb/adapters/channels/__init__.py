"""Adapters for WhatsApp and Slack, and the ASGI app that receives webhooks."""
