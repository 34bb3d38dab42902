"""A network of torch_geometric is trained on batches of graphs. The name is that of its layer."""

import torch
import witness
from common import BACKEND, NAME
from torch_geometric import nn
from torch_geometric.data import Data
from torch_geometric.loader import DataLoader


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.first = getattr(nn, NAME)(8, 16)
        self.second = getattr(nn, NAME)(16, 16)
        self.head = torch.nn.Linear(16, 2)

    def forward(self, x, edge_index, batch):
        x = self.first(x, edge_index).relu()
        x = self.second(x, edge_index).relu()
        return self.head(nn.global_mean_pool(x, batch))


def graph(nodes):
    return Data(x=torch.randn(nodes, 8), edge_index=torch.randint(0, nodes, (2, 3 * nodes)), y=nodes % 2)


model = Network()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
model = torch.compile(model, backend=BACKEND)
for data in DataLoader([graph(nodes) for nodes in range(5, 37)], batch_size=4):
    loss = torch.nn.functional.cross_entropy(model(data.x, data.edge_index, data.batch), data.y)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    witness.note(loss)
