"""The places that spans go to and come from: a file, Jaeger, Phoenix, MLflow, Langfuse and LangSmith."""
