package dev.tenon.client;

import dev.tenon.testkit.InProcessCoordinator;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;

/** One coordinator and one client for a test class. */
abstract class SharedCoordinator {
    static InProcessCoordinator coordinator;
    static Tenon tenon;

    @BeforeAll
    static void connect() {
        coordinator = InProcessCoordinator.start();
        tenon = Tenon.connect(coordinator.address());
    }

    @AfterAll
    static void disconnect() {
        tenon.close();
        coordinator.close();
    }

    static Xid xid() {
        return tenon.current().orElseThrow();
    }

    /** Throws a checked exception where none is declared, as Kotlin and Lombok do. */
    @SuppressWarnings("unchecked")
    static <E extends Throwable> void throwUndeclared(Throwable failure) throws E {
        throw (E) failure;
    }

    static Status.Decision decision(Xid xid) {
        return tenon.status(xid).decision();
    }
}
