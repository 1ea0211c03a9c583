#pragma once

/* Sorts the values, of which there is at least one, and returns the middle one. */
double sort_for_median(double *values, int count);
