"""How often `xg.diagnose` names a planted fault, and how often it alarms on a healthy run."""
