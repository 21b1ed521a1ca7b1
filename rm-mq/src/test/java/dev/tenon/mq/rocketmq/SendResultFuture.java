package dev.tenon.mq.rocketmq;

import java.util.concurrent.CompletableFuture;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;

/** What an asynchronous send's callback was told. */
final class SendResultFuture extends CompletableFuture<SendResult> implements SendCallback {
    @Override
    public void onSuccess(SendResult result) {
        complete(result);
    }

    @Override
    public void onException(Throwable failure) {
        completeExceptionally(failure);
    }
}
