/* The twin of railway.poly: 9488448 states. Promela has no array of bit fields, so a block takes a byte. */
#define CLEAR 0
#define RESERVED 1
#define OCCUPIED 2
#define STANDING 0
#define CLEARED 1
#define STRADDLING 2
unsigned at0 : 6 = 0; unsigned phase0 : 2;
unsigned at1 : 6 = 1; unsigned phase1 : 2;
unsigned at2 : 6 = 2; unsigned phase2 : 2;
unsigned due : 2;
byte block[64] = { 2, 2, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
  0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 };
#define SAFE assert(at0 != at1 && at1 != at2 && at2 != at0 \
  && block[at0] == OCCUPIED && block[at1] == OCCUPIED && block[at2] == OCCUPIED)
#define AHEAD(at) ((at + 1) % 64)
#define TRAIN(t, at, phase) \
  :: d_step { phase == STANDING && block[AHEAD(at)] == CLEAR -> phase = CLEARED; block[AHEAD(at)] = RESERVED; SAFE } \
  :: d_step { phase == CLEARED -> phase = STANDING; block[AHEAD(at)] = CLEAR; SAFE } \
  :: d_step { phase == CLEARED -> phase = STRADDLING; block[AHEAD(at)] = OCCUPIED; SAFE } \
  :: d_step { phase == STRADDLING -> phase = STANDING; block[at] = CLEAR; at = AHEAD(at); SAFE } \
  :: d_step { due == t && phase == STANDING && at % 16 == 0 -> due = (due + 1) % 3; SAFE }
active proctype Ring() {
  do
  TRAIN(0, at0, phase0)
  TRAIN(1, at1, phase1)
  TRAIN(2, at2, phase2)
  od
}
