runnable: agent.py::agent
