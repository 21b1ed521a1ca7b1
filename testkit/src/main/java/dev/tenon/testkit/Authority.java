package dev.tenon.testkit;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A certificate authority for one test, made with the OpenSSL commands that docs/security.md gives. */
public final class Authority implements AutoCloseable {
    /** PEM files. */
    public record Issued(Path certificate, Path key) {}

    private final Scratch files = new Scratch("authority");
    private final Issued root = create("ca", List.of());

    public Path certificate() {
        return root.certificate();
    }

    /** Signs a certificate for names such as {@code IP:127.0.0.1,DNS:localhost}. */
    public Issued issue(String name, String alternativeNames) {
        return create(
                name,
                List.of(
                        "-CA",
                        root.certificate().toString(),
                        "-CAkey",
                        root.key().toString(),
                        "-addext",
                        "basicConstraints=CA:FALSE",
                        "-addext",
                        "subjectAltName=" + alternativeNames));
    }

    @Override
    public void close() {
        files.close();
    }

    private Issued create(String name, List<String> signing) {
        Issued issued = new Issued(files.resolve(name + ".pem"), files.resolve(name + ".key"));
        List<String> command = new ArrayList<>(
                List.of("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 2".split(" ", -1)));
        command.addAll(List.of("-subj", "/CN=" + name));
        command.addAll(List.of(
                "-out", issued.certificate().toString(), "-keyout", issued.key().toString()));
        command.addAll(signing);
        Commands.run(command);
        return issued;
    }
}
