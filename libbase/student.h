/* Student's t distribution. */
#ifndef XP_BASE_STUDENT_H
#define XP_BASE_STUDENT_H

/*
 * The t that is exceeded, in either direction, with this chance. `freedom` is rounded down, and may
 * be INFINITY for the normal distribution; below 1 the result is NaN.
 */
double xp_student_critical(double chance, double freedom);

#endif
