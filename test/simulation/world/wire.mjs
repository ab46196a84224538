const [OPEN, CLOSED] = [1, 3];

/** A WebSocket between an inbox and a device. Frames keep their order, and take the network's time. */
export class Wire {
  /** As the inbox sees it. */
  isOpen = true;
  onFrame = () => undefined;
  onClose = () => undefined;
  #network;
  #inbox;
  #lastArrivalMs = 0;

  constructor(network, inbox, socket) {
    this.#network = network;
    this.#inbox = inbox;
    this.socket = socket;
    let attachment;
    Object.defineProperties(socket, {
      readyState: { get: () => (this.isOpen ? OPEN : CLOSED) },
      serializeAttachment: { value: (value) => (attachment = JSON.stringify(value)) },
      deserializeAttachment: { value: () => JSON.parse(attachment) },
      close: { value: () => this.cut() },
      send: {
        value: (text) => {
          if (!this.isOpen) throw new TypeError("Can't call WebSocket send() after close().");
          const sentMs = Date.now();
          this.#carry(network.worker, () => this.onFrame(JSON.parse(text), sentMs));
        },
      },
    });
  }

  /** From the device. */
  send(frame) {
    this.#toInbox((inbox) => inbox.webSocketMessage(this.socket, JSON.stringify(frame)));
  }

  /** By the device. */
  close() {
    this.#toInbox((inbox) => inbox.webSocketClose(this.socket, 1000, '', true));
  }

  cut() {
    if (this.isOpen) this.#carry(this.#network.worker, () => this.onClose());
    this.isOpen = false;
  }

  #toInbox(handle) {
    this.#carry(this.#inbox, async (state) => {
      try {
        if (this.isOpen) await handle(this.#inbox.instance(state));
      } catch (fault) {
        this.#network.crashed(fault);
      }
    });
  }

  #carry(place, step) {
    const { timeline, faults } = this.#network;
    this.#lastArrivalMs = Math.max(this.#lastArrivalMs, Date.now() + faults.latencyMs());
    timeline.after(this.#lastArrivalMs - Date.now(), place, step);
  }
}
