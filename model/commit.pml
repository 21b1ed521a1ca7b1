/*
 * The deciding commit, for Spin. scripts/model-check proves it, and then removes each rule in turn.
 *
 * A global transaction has a deciding local transaction and a message. The first one may also have a held local
 * transaction in a second database. An atomic block is one step, or ends one where it has to wait.
 * Any step or fault may come between two others. A request stays pending for as long as it likes, so every
 * request, notice and report can be late.
 */

#define RULE_DURABLE_FIRST     1 /* The request is logged before any held local transaction commits. */
#define RULE_WAIT_FOR_JOINS    2 /* The request waits for open joins. */
#define RULE_VALIDATE_READS    3 /* The request validates reads. */
#define RULE_CLOSE             4 /* The request closes the transaction to joins and branches. */
#define RULE_OTHERS_FIRST      5 /* The other commits are acknowledged before the deciding one is sent. */
#define RULE_NO_TIMEOUT        6 /* A delegated transaction does not time out. */
#define RULE_NO_ROLLBACK       7 /* The application's rollback, after an error from COMMIT, does not decide. */
#define RULE_NO_OPERATOR       8 /* Nor does an operator's ordinary rollback. */
#define RULE_LOOK              9 /* With no notice, the coordinator has an instance look for the marker. */
#define RULE_LOOK_WAITS       10 /* A look waits for the open local transaction. */
#define RULE_UNDO_WAITS       11 /* So does an undo. */
#define RULE_UNDO_ROW         12 /* A branch has a row of its own. Comparing images is no substitute. */
#define RULE_MARKER_ROW       13 /* So has the decider. The database's status of a transaction id is no substitute. */
#define RULE_KEEP_MARKER      14 /* The marker goes only after the outcome is logged. */
#define RULE_DECIDE_ONCE      15 /* A look that reports after the outcome is logged changes nothing. */
#define RULE_LANE_BY_REQUEST  16 /* A lane is ordered by the requests, not by the notices. */
#define RULE_RESPECT_LOCKS    17 /* A held decider claims its own rows, inserted ones too. */
#define RULE_REPORT_WRITES    18 /* A spanning decider, which has no lock keys, reports what it writes as read. */
#define RULE_KEEP_LOCKS       19 /* The other branches keep their locks while the decision waits. */
#define RULE_OVERRULE         20 /* An operator can decide in place of a database that is gone for good. */
#define RULE_DELETE_MARKER    21 /* After a refusal, the marker is deleted. */
#define RULE_FRESH_IDS        22 /* After a refusal, the branches take fresh ids. */

byte removedRule;
#define holds(rule) (removedRule != rule)

/* How many faults may still happen in this run. */
byte faults;

mtype = {
  ACTIVE, DELEGATED, COMMITTED, ROLLED_BACK, /* a global transaction */
  OPEN, COMMIT_SENT,                         /* a local one, which also ends COMMITTED or ROLLED_BACK */
  ACCEPTED, REFUSED, UNKNOWN,                /* answers */
  /* Whom the first transaction meets. Each run has one of these. */
  LATER_WRITERS,     /* others write the row of its held branch after it */
  PARTICIPANT,       /* another service joins it, at any time */
  WRITER_READ,       /* it has read an undecided transaction's write */
  WRITER_OF_ITS_ROW, /* its decider has written a row that an undecided transaction has locked */
  SAME_LANE          /* a second, spanning transaction sends to the same lane */
};
mtype meets;

/* Local transactions. Those numbered 0 and 1 decide the global transactions with the same numbers. */
#define OTHER 2
#define JOINED 3
#define owner(l) (l == 1 -> 1 : 0)
#define hasOther (meets != SAME_LANE)
#define isOpen(l) (db[l].state == OPEN || db[l].state == COMMIT_SENT)

/* Branch ids, as bits: the one in the request that delegates, and the one after a refusal. */
#define FIRST_ID 1
#define FRESH_ID 2
#define idAsBranch (holds(RULE_FRESH_IDS) -> FRESH_ID : FIRST_ID)

typedef Local {
  mtype state;
  bool disconnected; /* The application gets an error, whatever the database has done or will do. */
  bool idReused;     /* A crash has given its transaction id to another transaction, which committed. */
  byte undoRecords;  /* Its rows in tenon_undo, by id. Others see them once it has committed. */
  bool marker;       /* The same for its marker, whose id is FIRST_ID. */
  bool written;      /* Its business rows are committed, and not undone. */
  byte branches      /* In the coordinator's log: the ids that phase two has yet to finish. */
};
Local db[4];
#define hasRow(l, id) ((db[l].undoRecords & id) || (db[l].marker && id == FIRST_ID))

/* Requests, as bits. FOUND and MISSING are the reports of looks. */
#define DELEGATE 1
#define COMMIT 2
#define ROLLBACK 4
#define NOTICE 8
#define FOUND 16
#define MISSING 32
#define REGISTER_DECIDER 64
#define REGISTER_OTHER 128

typedef Global {
  /* The application */
  bool spanning;
  bool crashed;
  byte awaited;     /* The request that it would repeat after a failover. */
  mtype answer;
  mtype told;       /* What commit() told its caller. */
  bool follows;     /* The other transaction had committed, logged or not, before this one asked to. */
  /* The network, and the leader's memory */
  byte pending;     /* Sent, but not logged. */
  bool lookLeased;
  byte looks;       /* Looks under way. An earlier leader's may be among them. */
  /* The coordinator's log */
  mtype status;
  bool overruled;
  byte place;       /* Its message's place in the lane, from 1. */
  /* The broker */
  bool published
};
Global tx[2];
#define decided(t) (tx[t].status == COMMITTED || tx[t].status == ROLLED_BACK)
#define takesWork(t) (tx[t].status == ACTIVE || (tx[t].status == DELEGATED && !holds(RULE_CLOSE)))

bool decidersDatabaseGone;
#define reachable(l) (l >= OTHER || !decidersDatabaseGone)

bool joined, joinOpen;
mtype writer;       /* The status of the undecided transaction that the first one meets. */
bool overwritten;   /* Someone else has since written the row of the held branch. */
bool ended;

inline printOutcome(outcome) {
  if
  :: outcome == COMMITTED -> printf("committed\n")
  :: outcome == ROLLED_BACK -> printf("rolled back\n")
  :: else -> printf("unknown\n")
  fi
}

#define require(condition, complaint) if :: !(condition) -> printf(complaint); assert(false) :: else fi

/* ---- The application ---- */

inline send(request) {
  tx[t].pending = tx[t].pending | request;
  tx[t].awaited = request;
  tx[t].answer = 0
}

inline rollBackIfOpen(l) {
  if :: db[l].state == OPEN -> db[l].state = ROLLED_BACK :: else fi
}

inline awaitAcceptance() {
  if
  :: tx[t].answer == ACCEPTED -> tx[t].awaited = 0; tx[t].answer = 0
  :: tx[t].awaited == DELEGATE && !holds(RULE_DURABLE_FIRST) -> tx[t].awaited = 0; tx[t].answer = 0
  :: tx[t].answer == REFUSED -> goto fallBack
  :: tx[t].answer == ROLLED_BACK || tx[t].answer == UNKNOWN -> goto giveUp
  :: tx[t].answer == COMMITTED -> rollBackIfOpen(t); rollBackIfOpen(OTHER); goto awaitOutcome /* Only an overrule leads here. */
  fi
}

inline sendCommit(l) {
  printf("T%d sends COMMIT for local transaction %d\n", t, l);
  if :: db[l].state == OPEN && !db[l].disconnected -> db[l].state = COMMIT_SENT :: else fi
}

#define acknowledged(l) (db[l].state == COMMITTED && !db[l].disconnected)

inline awaitCommit(l) {
  if :: acknowledged(l) :: db[l].disconnected -> goto giveUp fi
}

/* The ordinary way: store an undo record, register, commit. */
inline commitAsBranch(l, request) {
  printf("T%d stores an undo record in local transaction %d, and asks to register it\n", t, l);
  db[l].undoRecords = idAsBranch;
  if :: holds(RULE_DELETE_MARKER) -> db[l].marker = false :: else fi;
  send(request);
  awaitAcceptance();
  sendCommit(l);
  awaitCommit(l)
}

/* It runs from one wait to the next. To crash just after a wait is the same, for all others, as to crash in it. */
proctype Application(byte t) provided (!tx[t].crashed) {
  atomic {
    /* Beside a spanning local transaction nothing is held. */
    if :: tx[t].spanning && hasOther -> commitAsBranch(OTHER, REGISTER_OTHER) :: else fi
  };
  atomic {
    printf("T%d inserts its marker, and asks the coordinator to delegate\n", t);
    db[t].marker = true;
    if :: hasOther && !tx[t].spanning -> db[OTHER].undoRecords = FIRST_ID :: else fi;
    tx[t].follows = (db[1 - t].written && tx[1 - t].status != ACTIVE);
    send(DELEGATE);
    awaitAcceptance();
    if
    :: hasOther && !tx[t].spanning ->
       sendCommit(OTHER);
       if :: holds(RULE_OTHERS_FIRST) -> awaitCommit(OTHER) :: else fi
    :: else
    fi;
    sendCommit(t);
    if
    :: acknowledged(t) -> printf("T%d returns from commit(), and sends its notice\n", t);
       tx[t].told = COMMITTED;
       tx[t].pending = tx[t].pending | NOTICE;
       if :: !holds(RULE_KEEP_MARKER) -> printf("T%d deletes its marker\n", t); db[t].marker = false :: else fi;
       goto done
    :: db[t].disconnected -> printf("T%d has an error from COMMIT, and asks for a rollback\n", t);
       send(ROLLBACK);
       goto awaitOutcome
    fi;

fallBack:
    if
    :: hasOther -> commitAsBranch(OTHER, REGISTER_OTHER); commitAsBranch(t, REGISTER_DECIDER)
    :: commitAsBranch(t, REGISTER_DECIDER);
       if :: hasOther -> commitAsBranch(OTHER, REGISTER_OTHER) :: else fi
    fi;
    printf("T%d asks for an ordinary commit\n", t);
    send(COMMIT);

awaitOutcome:
    if :: decided(t) -> tx[t].told = tx[t].status :: tx[t].answer == UNKNOWN -> tx[t].told = UNKNOWN fi;
    printf("T%d tells its caller: ", t); printOutcome(tx[t].told);
    goto done;

giveUp:
    /* Neither the deciding COMMIT nor an ordinary commit request was sent, so the outcome is known without asking. */
    printf("T%d rolls back what is open, and tells its caller: rolled back\n", t);
    rollBackIfOpen(t);
    rollBackIfOpen(OTHER);
    tx[t].told = ROLLED_BACK;
    tx[t].pending = tx[t].pending | ROLLBACK;

done:
    tx[t].awaited = 0;
    tx[t].answer = 0
  }
}

/* ---- The databases ---- */

proctype Database(byte l) {
  if
  :: atomic {
       db[l].state == COMMIT_SENT -> printf("The database commits local transaction %d\n", l);
       db[l].state = COMMITTED;
       db[l].written = true
     }
  :: atomic {
       isOpen(l) && db[l].disconnected -> printf("The database rolls back local transaction %d\n", l);
       db[l].state = ROLLED_BACK
     }
  fi
}

/* ---- The coordinator. Each step that changes the status is one log entry. ---- */

#define isPending(request) (tx[t].pending & request)
#define readsWriter ((meets == WRITER_READ && holds(RULE_VALIDATE_READS)) \
  || (meets == WRITER_OF_ITS_ROW && tx[t].spanning && holds(RULE_REPORT_WRITES)))
#define claimsWritersRow (meets == WRITER_OF_ITS_ROW && !tx[t].spanning)
#define mayDelegate (!(joinOpen && holds(RULE_WAIT_FOR_JOINS)) \
  && (writer == COMMITTED || !(readsWriter || (claimsWritersRow && holds(RULE_RESPECT_LOCKS)))))
/* The ordinary commit has its own tests, so no rule is removed from it. */
#define mayCommit (!joinOpen && (writer == COMMITTED || meets != WRITER_READ))

inline take(request) {
  if
  :: tx[t].pending = tx[t].pending & ~request
  :: faults > 0 -> faults--; printf("FAULT: a duplicate of the next request is still on its way\n")
  fi
}

inline reply(request, value) {
  if :: tx[t].awaited == request && tx[t].answer == 0 -> tx[t].answer = value :: else fi
}

inline enterLane() {
  if :: tx[t].place == 0 -> tx[t].place = tx[1 - t].place + 1 :: else fi
}

inline decide(outcome) {
  printf("The coordinator logs T%d as ", t); printOutcome(outcome);
  require(!decided(t) || tx[t].status == outcome, "BROKEN: the logged decision changed\n");
  tx[t].status = outcome;
  tx[t].lookLeased = false;
  enterLane()
}

inline register(l, request) {
  take(request);
  if
  :: takesWork(t) && !(l == t && claimsWritersRow && writer == ROLLED_BACK) ->
     printf("The coordinator registers local transaction %d\n", l);
     db[l].branches = db[l].branches | idAsBranch;
     reply(request, ACCEPTED)
  :: else -> printf("The coordinator refuses local transaction %d\n", l); reply(request, ROLLED_BACK)
  fi
}

proctype Coordinator(byte t) {
  do
  :: atomic {
       isPending(DELEGATE) && tx[t].status == ACTIVE && mayDelegate -> take(DELEGATE);
       printf("The coordinator logs T%d as delegated\n", t);
       tx[t].status = DELEGATED;
       db[t].branches = db[t].branches | FIRST_ID;
       if :: hasOther && !tx[t].spanning -> db[OTHER].branches = db[OTHER].branches | FIRST_ID :: else fi;
       if :: holds(RULE_LANE_BY_REQUEST) -> enterLane() :: else fi;
       reply(DELEGATE, ACCEPTED)
     }
  :: atomic {
       /* Some lock may always be taken, so a held decider may always be refused. A spanning one waits. */
       isPending(DELEGATE) && tx[t].status == ACTIVE && !tx[t].spanning -> take(DELEGATE);
       printf("The coordinator refuses to delegate T%d\n", t);
       reply(DELEGATE, REFUSED)
     }
  :: atomic {
       isPending(DELEGATE) && tx[t].status != ACTIVE -> take(DELEGATE);
       printf("The coordinator tells T%d what it has logged already\n", t);
       reply(DELEGATE, (tx[t].status == DELEGATED -> ACCEPTED : tx[t].status))
     }
  :: atomic { isPending(REGISTER_OTHER) -> register(OTHER, REGISTER_OTHER) }
  :: atomic {
       isPending(REGISTER_DECIDER) && !(claimsWritersRow && writer == ACTIVE) -> register(t, REGISTER_DECIDER)
     }
  :: atomic {
       isPending(COMMIT) && (mayCommit || tx[t].status != ACTIVE) -> take(COMMIT);
       if :: tx[t].status == ACTIVE -> decide(COMMITTED) :: else fi
     }
  :: atomic {
       isPending(ROLLBACK) -> take(ROLLBACK);
       if
       :: tx[t].status == ACTIVE || (tx[t].status == DELEGATED && !holds(RULE_NO_ROLLBACK)) ->
          printf("The rollback request of T%d arrives\n", t); decide(ROLLED_BACK)
       :: else
       fi
     }
  :: atomic {
       tx[t].status == ACTIVE || (tx[t].status == DELEGATED && !holds(RULE_NO_TIMEOUT)) ->
       printf("T%d times out\n", t); decide(ROLLED_BACK)
     }
  :: atomic {
       isPending(NOTICE) -> take(NOTICE);
       if :: tx[t].status == DELEGATED -> printf("The notice of T%d arrives\n", t); decide(COMMITTED) :: else fi
     }
  :: atomic {
       tx[t].status == DELEGATED && !tx[t].lookLeased && holds(RULE_LOOK) ->
       printf("The leader leases a look for the marker of T%d\n", t);
       tx[t].lookLeased = true;
       tx[t].looks++
     }
  :: atomic {
       isPending(FOUND) -> take(FOUND);
       if :: tx[t].status == DELEGATED || !holds(RULE_DECIDE_ONCE) -> decide(COMMITTED) :: else fi
     }
  :: atomic {
       isPending(MISSING) -> take(MISSING);
       if :: tx[t].status == DELEGATED || !holds(RULE_DECIDE_ONCE) -> decide(ROLLED_BACK) :: else fi
     }
  :: atomic {
       tx[t].status == DELEGATED && decidersDatabaseGone && holds(RULE_OVERRULE) ->
       printf("An operator overrules T%d\n", t);
       tx[t].overruled = true;
       if :: decide(COMMITTED) :: decide(ROLLED_BACK) fi
     }
  od
}

/* ---- Work that the leader leases to any instance of a resource. It outlives the application that began it. ---- */

#define aheadInLane(u, t) (tx[u].place != 0 && tx[u].place < tx[t].place && tx[u].status != ROLLED_BACK && !tx[u].published)

proctype Instance(byte t) {
  do
  :: atomic {
       tx[t].looks > 0 && reachable(t) && !(isOpen(t) && hasRow(t, FIRST_ID) && holds(RULE_LOOK_WAITS)) ->
       tx[t].looks--;
       if
       :: (db[t].state == COMMITTED && hasRow(t, FIRST_ID)) || db[t].idReused ->
          printf("A look finds the marker of T%d\n", t); tx[t].pending = tx[t].pending | FOUND
       :: else -> printf("A look misses the marker of T%d\n", t); tx[t].pending = tx[t].pending | MISSING
       fi
     }
  :: atomic {
       tx[t].status == COMMITTED && !tx[t].published && !aheadInLane(1 - t, t) ->
       printf("The message of T%d is published\n", t);
       tx[t].published = true;
       require(!(tx[1 - t].published && tx[1 - t].follows), "BROKEN: the lane's messages are out of order\n")
     }
  od
}

#define mayFinish(id) ((db[l].branches & id) && decided(owner(l)) && reachable(l) \
  && !(isOpen(l) && hasRow(l, id) && tx[owner(l)].status == ROLLED_BACK && holds(RULE_UNDO_WAITS)))
#define seemsCommitted(id) (holds(RULE_UNDO_ROW) \
  -> (db[l].state == COMMITTED && (db[l].undoRecords & id)) : (db[l].written || (l == OTHER && overwritten)))

inline finish(id) {
  db[l].branches = db[l].branches & ~id;
  if
  :: tx[owner(l)].status == ROLLED_BACK && seemsCommitted(id) ->
     printf("Phase two undoes local transaction %d\n", l);
     require(!(l == OTHER && overwritten), "BROKEN: an undo overwrote another's write\n");
     db[l].written = false
  :: else -> printf("Phase two finishes a branch of local transaction %d\n", l)
  fi;
  if
  :: db[l].state == COMMITTED ->
     db[l].undoRecords = db[l].undoRecords & ~id;
     db[l].marker = (db[l].marker && id != FIRST_ID)
  :: else
  fi
}

proctype PhaseTwo(byte l) {
  do
  :: atomic { mayFinish(FIRST_ID) -> finish(FIRST_ID) }
  :: atomic { mayFinish(FRESH_ID) -> finish(FRESH_ID) }
  od
}

/* ---- Those whom the first transaction meets ---- */

proctype Participant() {
  atomic { takesWork(0) -> printf("A participant joins T0\n"); joined = true; joinOpen = true };
  atomic {
    takesWork(0) -> printf("The participant registers local transaction %d, and sends COMMIT\n", JOINED);
    db[JOINED].undoRecords = FIRST_ID;
    db[JOINED].branches = FIRST_ID;
    db[JOINED].state = COMMIT_SENT
  };
  atomic { db[JOINED].state == COMMITTED && !db[JOINED].disconnected -> joinOpen = false }
}

proctype Writer() {
  atomic {
    if :: writer = COMMITTED :: writer = ROLLED_BACK fi;
    printf("The undecided writer ends "); printOutcome(writer)
  }
}

#define otherIsLocked (db[OTHER].branches != 0 && tx[0].status != COMMITTED \
  && (tx[0].status != DELEGATED || holds(RULE_KEEP_LOCKS)))

/* An outside write over a committed branch parks its undo, as it always has, and is left out. */
proctype LaterWriter() {
  atomic {
    if
    :: db[OTHER].state == ROLLED_BACK -> printf("An outside write happens to give the row its after image\n")
    :: db[OTHER].written && !otherIsLocked -> printf("Another global transaction locks and writes the row\n")
    fi;
    overwritten = true
  }
}

/* ---- Faults ---- */

#define mayDisconnect(l) ((isOpen(l) || db[l].state == COMMITTED) && !db[l].disconnected && (tx[owner(l)].told == 0 || l == JOINED))

inline disconnect(l) {
  if :: mayDisconnect(l) -> db[l].disconnected = true :: else fi
}

inline crashDatabaseOf(l) {
  disconnect(l);
  if :: isOpen(l) -> db[l].state = ROLLED_BACK; db[l].idReused = !holds(RULE_MARKER_ROW) :: else fi
}

inline forgetWithLeader(u) {
  tx[u].pending = (tx[u].crashed -> 0 : tx[u].awaited);
  tx[u].answer = 0;
  tx[u].lookLeased = false
}

#define fault(possible) faults > 0 && (possible) -> faults--

proctype FaultsOf(byte t) {
  do
  :: atomic {
       fault(!tx[t].crashed && tx[t].told == 0); printf("FAULT: the application of T%d crashes\n", t);
       tx[t].crashed = true;
       disconnect(t);
       disconnect(OTHER)
     }
  :: atomic {
       fault(mayDisconnect(t));
       printf("FAULT: the connection of local transaction %d breaks\n", t);
       disconnect(t)
     }
  :: atomic {
       fault(tx[t].awaited != 0 && tx[t].answer == 0); printf("FAULT: T%d stops waiting for its answer\n", t);
       tx[t].answer = UNKNOWN
     }
  :: atomic {
       fault(tx[t].status == DELEGATED && !holds(RULE_NO_OPERATOR));
       printf("FAULT: an operator rolls back T%d\n", t);
       decide(ROLLED_BACK)
     }
  od
}

proctype SharedFaults() {
  do
  :: atomic {
       fault(true); printf("FAULT: a failover loses answers and unlogged requests, and clients repeat what they wait for\n");
       forgetWithLeader(0);
       forgetWithLeader(1)
     }
  :: atomic {
       fault(isOpen(0) || isOpen(1)); printf("FAULT: the deciding database crashes\n");
       crashDatabaseOf(0);
       crashDatabaseOf(1)
     }
  :: atomic {
       fault(!decidersDatabaseGone); printf("FAULT: the deciding database is gone for good\n");
       crashDatabaseOf(0);
       crashDatabaseOf(1);
       decidersDatabaseGone = true
     }
  :: atomic { fault(isOpen(OTHER)); printf("FAULT: the other database crashes\n"); crashDatabaseOf(OTHER) }
  :: atomic { fault(mayDisconnect(OTHER)); printf("FAULT: the connection to the other database breaks\n"); disconnect(OTHER) }
  :: atomic { fault(mayDisconnect(JOINED)); printf("FAULT: the participant crashes\n"); disconnect(JOINED) }
  /* A run must be able to end without the help of another fault. */
  :: atomic { faults > 0 -> faults = 0 }
  od
}

/* ---- What must hold once nothing more can happen ---- */

inline checkLocal(l) {
  if
  :: reachable(l) ->
     require(!isOpen(l) && db[l].branches == 0, "BROKEN: the run is stuck, with local work unfinished\n");
     if
     :: !tx[owner(l)].overruled ->
        require(db[l].written == (tx[owner(l)].status == COMMITTED), "BROKEN: rows disagree with the logged decision\n");
        require(db[l].state != COMMITTED || (db[l].undoRecords == 0 && !db[l].marker), "BROKEN: a row is left in tenon_undo\n")
     :: else
     fi
  :: else
  fi
}

inline checkGlobal(t) {
  require(decided(t) && (tx[t].told != 0 || tx[t].crashed), "BROKEN: the run is stuck, with no decision\n");
  require(tx[t].published == (tx[t].status == COMMITTED), "BROKEN: the message disagrees with the logged decision\n");
  require(tx[t].told == tx[t].status || tx[t].told == UNKNOWN || tx[t].told == 0 || tx[t].overruled,
    "BROKEN: the caller was told the opposite of the logged decision\n");
  checkLocal(t)
}

inline begin(t) {
  tx[t].status = ACTIVE;
  db[t].state = OPEN;
  if :: t == 0 -> printf("T%d is held\n", t) :: tx[t].spanning = true; printf("T%d is spanning\n", t) fi;
  run Application(t); run Coordinator(t); run Instance(t); run Database(t); run PhaseTwo(t); run FaultsOf(t)
}

init {
  atomic {
    /* Read when the verifier runs, so that it is compiled once for all rules. */
    c_code { now.removedRule = atoi(getenv("REMOVED_RULE")); now.faults = atoi(getenv("FAULTS")); };
    if
    :: meets = LATER_WRITERS; run LaterWriter()
    :: meets = PARTICIPANT; run Participant(); run Database(JOINED); run PhaseTwo(JOINED)
    :: meets = WRITER_READ; printf("T0 has read an undecided write\n"); writer = ACTIVE; run Writer()
    :: meets = WRITER_OF_ITS_ROW; printf("T0 has written an undecided writer's row\n"); writer = ACTIVE; run Writer()
    :: meets = SAME_LANE; faults = faults / 2; begin(1) /* Two transactions have the square of one's states. */
    fi;
    if :: hasOther -> db[OTHER].state = OPEN; run Database(OTHER); run PhaseTwo(OTHER) :: else fi;
    begin(0);
    run SharedFaults()
  };
  atomic {
    timeout ->
    checkGlobal(0);
    if :: hasOther -> checkLocal(OTHER) :: else -> checkGlobal(1) fi;
    if :: joined -> checkLocal(JOINED) :: else fi;
    require(writer != ROLLED_BACK || tx[0].status == ROLLED_BACK, "BROKEN: it committed on a write that was rolled back\n");
    ended = true
  }
}

/* No run goes round in circles. */
ltl everyRunEnds { <> ended }
