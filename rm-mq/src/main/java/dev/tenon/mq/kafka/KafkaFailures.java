package dev.tenon.mq.kafka;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.InvalidTimestampException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.RecordBatchTooLargeException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TopicAuthorizationException;
import org.apache.kafka.common.protocol.Errors;

/** Finds out why a call failed, under the exceptions that are wrapped around the cause. */
final class KafkaFailures {
    /** Ends a chain of causes that loops. */
    private static final int MAX_DEPTH = 100;

    private static final List<Class<? extends KafkaException>> REFUSALS = List.of(
            RecordTooLargeException.class,
            RecordBatchTooLargeException.class,
            InvalidRecordException.class,
            InvalidTimestampException.class,
            InvalidTopicException.class,
            TopicAuthorizationException.class,
            GroupAuthorizationException.class,
            CommitFailedException.class);

    /** The client reports these refusals of an offset as a plain {@link KafkaException} that quotes their text. */
    private static final List<Errors> QUOTED_REFUSALS =
            List.of(Errors.OFFSET_METADATA_TOO_LARGE, Errors.INVALID_COMMIT_OFFSET_SIZE, Errors.INVALID_GROUP_ID);

    private KafkaFailures() {}

    static Stream<Throwable> of(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(MAX_DEPTH);
    }

    /** Calls the core, which declares any exception, and throws as Kafka's clients do. */
    static <T> T unchecked(Callable<T> call) {
        try {
            return call.call();
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        } catch (RuntimeException e) {
            throw e;
        } catch (Exception e) {
            throw new KafkaException(e);
        }
    }

    /** Whether the broker's {@code transaction.max.timeout.ms} is below what was asked for. */
    static boolean isTransactionTimeoutRefused(Throwable failure) {
        return of(failure).anyMatch(cause -> quotes(cause, Errors.INVALID_TRANSACTION_TIMEOUT));
    }

    static boolean isMemberReplaced(Throwable failure) {
        return of(failure)
                .anyMatch(
                        cause -> cause instanceof CommitFailedException || cause instanceof FencedInstanceIdException);
    }

    /** A refusal that is about one record or one group, and that trying again will not cure. */
    static Optional<Throwable> refusal(Throwable failure) {
        return of(failure).filter(KafkaFailures::isRefusal).findFirst();
    }

    private static boolean isRefusal(Throwable cause) {
        return REFUSALS.stream().anyMatch(kind -> kind.isInstance(cause))
                || QUOTED_REFUSALS.stream().anyMatch(error -> quotes(cause, error));
    }

    private static boolean quotes(Throwable cause, Errors error) {
        return String.valueOf(cause.getMessage()).endsWith(error.message());
    }

    /** Waits for the result, and throws the failure as Kafka's clients do. */
    static <T> T await(Future<T> answer) {
        try {
            return answer.get();
        } catch (InterruptedException e) {
            throw new InterruptException(e);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof KafkaException known ? known : new KafkaException(e.getCause());
        }
    }
}
