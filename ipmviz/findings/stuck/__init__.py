"""Why a job that is running or has failed does not get on, and which ranks are the cause."""
