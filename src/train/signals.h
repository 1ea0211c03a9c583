/* Requests to stop. Until signals_catch, a signal ends the process as usual: there is nothing to
 * save yet. */
#pragma once

/* From now on TERM, INT, HUP, USR1 and PIPE are only noted, but a second INT exits at once. A HUP
 * that was being ignored, as under nohup, stays ignored. */
void signals_catch(void);
/* As if that signal had been caught here. 0 does nothing. */
void signals_adopt(int number);
/* The first signal caught, or 0. */
int signals_caught(void);
