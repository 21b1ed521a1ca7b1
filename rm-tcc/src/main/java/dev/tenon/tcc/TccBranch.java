package dev.tenon.tcc;

import dev.tenon.client.Xid;
import java.sql.Connection;

/** One use of an action, as its steps see it. */
public interface TccBranch {
    /** The step's local transaction. Tenon commits it when the step returns, and rolls it back if the step throws. */
    Connection connection();

    /** Unique to this use, and the same in all its steps: an idempotency key of 32 ASCII letters and digits. */
    String key();

    Xid xid();
}
