package dev.tenon.client.scenarios;

import static dev.tenon.client.scenarios.Waiting.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.tenon.client.GlobalTransaction;
import dev.tenon.client.Tenon;
import dev.tenon.client.TransactionOptions;
import dev.tenon.client.Xid;
import dev.tenon.testkit.ChildProcess;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;

/** An application in its own JVM, for tests that give it other clocks or other host names. It obeys lines of input. */
final class ClientProcessMain {
    private ClientProcessMain() {}

    public static void main(String[] arguments) throws IOException {
        Tenon tenon = CoordinatorLauncher.patientClient(arguments[0]);
        RecordingResourceManager notes = new RecordingResourceManager(tenon, "remote");
        System.out.println("clock " + System.currentTimeMillis());
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            String note = line;
            if (note.startsWith("abandon")) {
                GlobalTransaction transaction =
                        tenon.begin(TransactionOptions.defaults().withTimeout(Duration.ofSeconds(3)));
                notes.write(note);
                eventually().until(() -> notes.undone.contains(note));
                System.out.println(note + ": " + transaction.rollback());
            } else {
                Xid xid = CoordinatorLauncher.commit(tenon, notes, note);
                eventually().until(() -> notes.committed.contains(note));
                System.out.println(note + ": " + tenon.status(xid));
            }
        }
    }

    static String ask(ChildProcess client, String note) {
        client.send(note);
        return client.awaitLine(note + ": ");
    }
}
