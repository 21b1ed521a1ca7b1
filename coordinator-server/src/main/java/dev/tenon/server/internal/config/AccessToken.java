package dev.tenon.server.internal.config;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.security.MessageDigest;

/** A shared secret. Its {@code toString} does not show it, so it cannot slip into a log. */
public final class AccessToken {
    private static final int MIN_LENGTH = 16;
    private static final int MAX_LENGTH = 1024;

    private final byte[] secret;

    /** The source says where it came from, for error messages. */
    public AccessToken(String text, String source) {
        // A variable that a shell has filled from a file keeps the file's byte order mark.
        String token = text.replace("\uFEFF", "").strip();
        if (token.length() < MIN_LENGTH
                || token.length() > MAX_LENGTH
                || !token.chars().allMatch(c -> c > ' ' && c < 0x7f)) {
            throw new StartupException("The token in " + source + " must be one word of " + MIN_LENGTH + " to "
                    + MAX_LENGTH + " ASCII characters. 'openssl rand -hex 32' makes one.");
        }
        secret = token.getBytes(StandardCharsets.UTF_8);
    }

    public static AccessToken read(Path file) {
        return new AccessToken(TextFile.read(file, "token file"), file.toString());
    }

    /** The value of an Authorization header. */
    public String asBearer() {
        return "Bearer " + new String(secret, StandardCharsets.UTF_8);
    }

    /** Takes a time that depends on the length of the guess alone. */
    public boolean matches(String guess) {
        return MessageDigest.isEqual(guess.getBytes(StandardCharsets.UTF_8), secret);
    }

    public boolean isSameAs(AccessToken other) {
        return MessageDigest.isEqual(other.secret, secret);
    }
}
