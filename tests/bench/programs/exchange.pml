/* The twin of exchange.poly: 9467395 states. An idle order's price and units are 0. */
#define IDLE 0
#define BID 1
#define ASK 2
unsigned cash0 : 5 = 27; unsigned shares0 : 3 = 2; unsigned side0 : 2; unsigned price0 : 2; unsigned units0 : 2;
unsigned cash1 : 5 = 0; unsigned shares1 : 3 = 2; unsigned side1 : 2; unsigned price1 : 2; unsigned units1 : 2;
unsigned cash2 : 5 = 0; unsigned shares2 : 3 = 2; unsigned side2 : 2; unsigned price2 : 2; unsigned units2 : 2;
#define CONSERVED assert(cash0 + cash1 + cash2 == 27 && shares0 + shares1 + shares2 == 6)
#define ORDER(t, s, p, u) side##t = s; price##t = p; units##t = u
#define OFFER(t, p, u) \
  :: d_step { side##t == IDLE && p * u <= cash##t -> ORDER(t, BID, p, u); CONSERVED } \
  :: d_step { side##t == IDLE && u <= shares##t -> ORDER(t, ASK, p, u); CONSERVED }
#define COST(b, s) ((price##b + price##s) * units##b / 2)
#define TRADER(b, s) \
  OFFER(b, 1, 1) OFFER(b, 1, 2) OFFER(b, 2, 1) OFFER(b, 2, 2) OFFER(b, 3, 1) OFFER(b, 3, 2) \
  :: d_step { side##b != IDLE -> ORDER(b, IDLE, 0, 0); CONSERVED } \
  :: d_step { side##b == BID && side##s == ASK && price##s <= price##b && units##s == units##b -> \
       cash##b = cash##b - COST(b, s); cash##s = cash##s + COST(b, s); \
       shares##b = shares##b + units##b; shares##s = shares##s - units##b; \
       ORDER(b, IDLE, 0, 0); ORDER(s, IDLE, 0, 0); CONSERVED }
active proctype Market() {
  do
  TRADER(0, 1)
  TRADER(1, 2)
  TRADER(2, 0)
  od
}
