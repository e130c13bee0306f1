/** A session's SSE events, kept so that a client can resume a stream. An event's id is its position. */
export class EventLog {
  #events = [];

  async storeEvent(streamId, message) {
    const id = String(this.#events.length);
    this.#events.push({ id, streamId, message });
    return id;
  }

  async replayEventsAfter(lastEventId, { send }) {
    const position = Number(lastEventId);
    const streamId = this.#events[position]?.streamId;
    for (const event of this.#events.slice(position + 1)) {
      if (event.streamId === streamId) await send(event.id, event.message);
    }
    return streamId;
  }
}
