#pragma once

/* Seconds since an arbitrary moment. Never steps back. */
double clock_seconds(void);
